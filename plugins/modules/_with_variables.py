# GNU General Public License v3.0 or later (see COPYING)
# Only the documentation. The code is the action plugin of the same name.

DOCUMENTATION = r"""
module: _with_variables
short_description: Run one of the collection's modules with the arguments that the variables give it
version_added: 0.3.0
description:
  - The argument specs say which variable fills which option. Any other argument of this task is handed on as it is.
extends_documentation_fragment:
  - roost.htcondor._common
  - roost.htcondor._common.plumbing
options:
  run:
    description: The module's name, without that of the collection.
    type: str
    required: true
  save_rendered:
    description: Hand the files that a role has rendered to M(roost.htcondor.save_rendered).
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Audit the node
  roost.htcondor._with_variables:
    run: audit_info
    as_json: true
"""

RETURN = r"""
changed:
  description: As the module returns it, with all else that it returns.
  returned: success
  type: bool
"""
