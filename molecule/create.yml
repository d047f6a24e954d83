---
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the scenario's nodes and jobs in the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", "{{ lookup('env', 'MOLECULE_SCENARIO_DIRECTORY') }}/create.py"]
      changed_when: true
