---
title: roost.htcondor
changes_file: changelog.yaml
changes_format: combined
keep_fragments: false
mention_ancestor: false
use_semantic_versioning: true
notesdir: fragments
prelude_section_name: release_summary
prelude_section_title: Summary
output:
  - file: CHANGELOG.rst
    format: rst
sections:
  - [breaking_changes, Upgrade steps]
  - [major_changes, Major changes]
  - [minor_changes, Minor changes]
  - [bugfixes, Corrected faults]
