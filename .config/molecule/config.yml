---
# Run through 'make molecule-NAME', which gives each scenario a lab of its own.
prerun: false
dependency:
  enabled: false
ansible:
  cfg:
    defaults:
      display_skipped_hosts: false
      forks: 10
  executor:
    args:
      ansible_playbook:
        - --inventory=${ROOST_LAB_STATE}/inventory.json
        - --extra-vars=roost_report_dir=${ROOST_LAB_STATE}/report
  playbooks:
    create: ../create.yml
    destroy: ../destroy.yml
verifier:
  name: testinfra
  options:
    ansible-inventory: ${ROOST_LAB_STATE}/inventory.json
    durations: "5"
    tb: short
