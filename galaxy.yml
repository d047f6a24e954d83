---
namespace: roost
name: htcondor
version: 0.3.0
readme: README.md
authors:
  - The roost.htcondor maintainers
description: Audit, repair and harden HTCondor execute nodes without disturbing their jobs.
license:
  - GPL-3.0-or-later
  - MIT  # uPlot, in the report's page.
tags: [linux, system, monitoring, htcondor, cgroups, systemd]
# Galaxy also needs a repository. 'make dist' adds the one that it is given.
dependencies: {}
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - dist
  - docs/docsite
  - molecule
  - pyproject.toml
  - roost-report
  - tests
