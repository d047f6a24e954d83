---
- name: Destroy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stop the lab's nodes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down]
      changed_when: true
