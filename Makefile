# Every target installs what it needs. The lab needs root, so those that use it go through sudo.

SHELL := bash
.SHELLFLAGS := -o pipefail -c
WORK := $(CURDIR)/.work
SUDO := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=ROOST_LAB_CACHE,ROOST_LAB_HTCONDOR,ROOST_LAB_MIRROR)
BIN := $(WORK)/main/bin
UV := $(WORK)/uv/bin/uv
UV_VERSION := 0.13.15
AXE := $(WORK)/axe/package/axe.min.js
AXE_VERSION := 4.14.1
BIOME := $(WORK)/biome/node_modules/.bin/biome
BIOME_VERSION := 2.6.12
PAGE_SCRIPTS := $(wildcard plugins/plugin_utils/_page/*.js)
PROMTOOL := $(WORK)/prometheus/usr/bin/promtool
# HTCondor's Python package as the LTS series have it. The main environment has the newest.
BINDINGS := $(patsubst tests/requirements/%.txt,$(WORK)/%/htcondor2,$(wildcard tests/requirements/bindings-*.txt))
PACKAGES := chromium chromium-driver clang debian-archive-keyring e2fsprogs git iproute2 mmdebstrap netcat-openbsd openssh-client \
	python3-venv qemu-system-x86 systemd-container

# uv takes an interpreter that is installed, also by pyenv, before it downloads one.
SPACE := $(subst ,, )
PYENV := $(subst $(SPACE),,$(addsuffix :,$(wildcard $(HOME)/.pyenv/versions/*/bin)))
PYTHON_main := 3.13
PYTHON_publish := 3.13
PYTHON_oldest-ansible := 3.12
PYTHON_oldest-python := 3.9

ENVIRONMENT := env -u PYTHONDONTWRITEBYTECODE PATH="$(BIN):$(PATH):/usr/sbin:/sbin" \
	PYTHONPATH=$(WORK)/collections:$(CURDIR)/tests:$(CURDIR)/plugins/module_utils \
	PYTHONPYCACHEPREFIX=$(WORK)/pycache ANSIBLE_HOME=$(WORK)/ansible ANSIBLE_COLLECTIONS_PATH=$(WORK)/collections \
	ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=false LC_ALL=C.UTF-8
PUBLISHING := $(ENVIRONMENT) env PATH="$(WORK)/publish/bin:$(PATH)"
# 'lab run' stops every node that the command leaves behind, also after Ctrl-C.
IN_LAB := $(SUDO) $(ENVIRONMENT) python -m lab run --
# Molecule's borders would wrap the lines that FAILURES looks for.
MOLECULE := MOLECULE_GLOB='molecule/*/molecule.yml' molecule test --no-command-borders --scenario-name

# ansible-test wants real files in a collection's folder. These of its tests download a script for pip.
SANITY := $(WORK)/sanity/ansible_collections/roost/htcondor
ONLINE := ansible-doc changelog import pep8 pylint runtime-metadata validate-modules yamllint

NODE_TESTS := $(patsubst tests/nodes/test_%.py,%,$(wildcard tests/nodes/test_*.py))
QUICK := image-forky lint unit molecule-harden molecule-default $(addprefix nodes-,$(NODE_TESTS))
# The longest parts start first, so that none of them is left to run alone at the end.
LONGEST := molecule-pool_faults $(addprefix slow-,do_no_harm unattended_rollout do_no_harm_closing guides judge rollout \
	remedies quarantine site_playbooks released)
SLOW := $(LONGEST) $(filter-out $(LONGEST),$(addprefix slow-,$(NODE_TESTS))) molecule-pool oldest-default oldest-harden \
	mutants slow-unit
FAILURES := /= (FAILURES|ERRORS) =/,/ in [0-9.]+s/p; /fatal: |^make.*\*\*\*/p
# Nodes spend much of their time waiting for HTCondor, so several run at once, but only one virtual machine.
# What failed is shown again at the end, since it is hard to find among the parts that passed.
together = $(MAKE) --no-print-directory --jobs=$(1) --output-sync=target --keep-going $(2) 2>&1 | tee $(WORK)/$@.log \
	|| { echo 'What failed:'; sed -En '$(FAILURES)' $(WORK)/$@.log; exit 1; }

.PHONY: test test-all machines lint lint-page lint-published dist docsite unit slow-unit mutants nodes demo bench cases lab objects docs setup packages npm lock

test: setup
	$(call together,3,molecule-vm $(QUICK))

test-all: setup
	$(call together,4,machines $(SLOW) $(QUICK))

vm-%: setup
	$(IN_LAB) pytest -m vm tests/nodes/test_$*.py $(ARGS)

machines: setup
	failed=0; for scenario in grub vm; do $(IN_LAB) env $(MOLECULE) $$scenario || failed=1; done; \
		$(IN_LAB) pytest -m vm tests/nodes && exit $$failed

lint: lint-page lint-published $(WORK)/main/ready
	$(ENVIRONMENT) ruff check
	$(ENVIRONMENT) ruff format --check --quiet
	$(ENVIRONMENT) mypy plugins
	$(ENVIRONMENT) MYPYPATH=plugins/module_utils mypy tests/lab tests/bench tests/tools
	$(ENVIRONMENT) ansible-lint --offline
	$(ENVIRONMENT) antsibull-docs lint-collection-docs --plugin-docs --skip-rstcheck .
	rm -rf $(SANITY) && mkdir -p $(SANITY) && cp -r README.md changelogs docs examples galaxy.yml meta playbooks plugins roles $(SANITY)
	cd $(SANITY) && git init --quiet && $(ENVIRONMENT) ansible-test sanity --color no --python 3.13 $(addprefix --skip-test ,$(ONLINE))

# The importer finds its tools on the path. The address is one that is reserved for examples, and stays in .work.
lint-published: docsite
	$(PUBLISHING) antsibull-changelog lint-changelog-yaml changelogs/changelog.yaml
	$(PUBLISHING) antsibull-changelog generate --output $(WORK)/CHANGELOG.rst --output-format rst
	@cmp -s $(WORK)/CHANGELOG.rst CHANGELOG.rst || { echo "CHANGELOG.rst is out of date: run 'make docs'"; exit 1; }
	rm -rf $(WORK)/dist
	$(PUBLISHING) python -m tools.package https://example.org/lint --to $(WORK)/dist
	cd $(WORK)/dist && $(PUBLISHING) python -m galaxy_importer.main *.tar.gz > importer.log 2>&1 \
		&& ! grep -E '^(WARNING|ERROR)' importer.log || { grep -v '^Loading' importer.log; exit 1; }

# The page's files share their names, so only the joined script shows one that is unused or undeclared.
lint-page: $(BIOME)
	$(BIOME) check --error-on-warnings $(PAGE_SCRIPTS)
	cat $(PAGE_SCRIPTS) > $(WORK)/biome/page.js
	$(BIOME) lint --error-on-warnings --only=noUndeclaredVariables --only=noUnusedVariables $(WORK)/biome/page.js

unit: setup
	$(ENVIRONMENT) $(WORK)/oldest-python/bin/coverage run -m pytest tests/unit/engine $(ARGS)
	$(if $(ARGS),,$(ENVIRONMENT) $(WORK)/oldest-python/bin/coverage report)
	$(ENVIRONMENT) COVERAGE_CORE=sysmon coverage run --source=plugins/plugin_utils -m pytest -m 'not slow' tests/unit --ignore=tests/unit/engine $(ARGS)
	$(if $(ARGS),,$(ENVIRONMENT) coverage report)

slow-unit: setup
	$(ENVIRONMENT) pytest -m slow tests/unit $(ARGS)

mutants: $(WORK)/main/ready
	$(ENVIRONMENT) python -m tools.mutate $(ARGS)

nodes: setup
	$(IN_LAB) pytest -m 'not slow and not vm' tests/nodes $(ARGS)

# pytest exits with 5 where a file has no test of that kind.
nodes-%: setup
	$(IN_LAB) pytest -m 'not slow and not vm' tests/nodes/test_$*.py $(ARGS) || test $$? = 5

slow-%: setup
	$(IN_LAB) pytest -m slow tests/nodes/test_$*.py $(ARGS) || test $$? = 5

image-%: setup
	$(SUDO) $(ENVIRONMENT) python -m lab build $*

molecule-%: setup
	$(IN_LAB) env $(MOLECULE) $*

oldest-default oldest-harden: oldest-%: setup
	$(IN_LAB) env PATH="$(WORK)/oldest-ansible/bin:$(PATH):/usr/sbin:/sbin" $(MOLECULE) $*

demo: packages $(WORK)/main/ready
	$(IN_LAB) python -m lab demo --report-dir $(CURDIR)/roost-report

bench: setup
	$(IN_LAB) python -m bench $(ARGS)

cases: setup
	for image in trixie forky; do $(IN_LAB) python -m tools.record_deaths $$image || exit; done

lab: packages $(WORK)/main/ready
	$(SUDO) $(ENVIRONMENT) python -m lab $(ARGS)

objects: packages $(WORK)/main/ready
	$(ENVIRONMENT) python -m tools.objects

dist: $(WORK)/publish/ready
	$(if $(REPOSITORY),,$(error Give the project's public address: make dist REPOSITORY=https://HOST/OWNER/NAME))
	$(PUBLISHING) python -m tools.package '$(REPOSITORY)' $(if $(PAGES),--pages '$(PAGES)') $(if $(PICTURES),--pictures '$(PICTURES)')

docsite: $(WORK)/publish/ready
	$(PUBLISHING) python -m tools.docsite

docs: packages $(WORK)/main/ready $(WORK)/publish/ready
	$(ENVIRONMENT) python -m tools.reference
	$(ENVIRONMENT) python -m tools.states
	$(ENVIRONMENT) python -m tools.screenshot
	$(PUBLISHING) antsibull-changelog generate
	$(MAKE) --no-print-directory docsite

setup: packages $(AXE) $(BIOME) $(PROMTOOL) $(WORK)/main/ready $(WORK)/oldest-ansible/ready $(WORK)/oldest-python/ready $(BINDINGS) \
	$(WORK)/publish/ready

packages:
	@if [ "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(PACKAGES) 2>&1 | sort -u)" != installed ]; then \
		$(SUDO) apt-get update -q && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $(PACKAGES); \
	fi

$(UV): | packages
	python3 -m venv $(WORK)/uv
	$(WORK)/uv/bin/pip install --quiet uv==$(UV_VERSION)

# It is not among the packages, since a Node.js from elsewhere brings its own.
npm: packages
	@command -v npm > /dev/null || $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends npm

$(BIOME): | npm
	mkdir -p $(WORK)/biome
	npm install --prefix $(WORK)/biome --no-save --no-audit --no-fund --ignore-scripts @biomejs/biome@$(BIOME_VERSION)

$(AXE): | npm
	mkdir -p $(WORK)/axe && cd $(WORK)/axe && tar -xzmf "$$(npm pack --silent axe-core@$(AXE_VERSION))"

# Unpacked and not installed, which would start a server. Newer releases of Debian have a package for the tool alone.
$(PROMTOOL): | packages
	mkdir -p $(WORK)/prometheus && cd $(WORK)/prometheus && $(SUDO) apt-get update -qq && \
		{ apt-get download -q promtool || apt-get download -q prometheus; } && dpkg-deb --extract *.deb . && rm *.deb

$(WORK)/%/ready: tests/requirements/%.txt | $(UV)
	PATH="$(PYENV)$(PATH)" $(UV) venv --quiet --clear --no-project --python $(PYTHON_$*) $(@D)
	$(UV) pip sync --quiet --python $(@D)/bin/python $<
	mkdir -p $(WORK)/collections/ansible_collections/roost/htcondor
	for part in galaxy.yml meta playbooks plugins roles; do \
		ln -sfn $(CURDIR)/$$part $(WORK)/collections/ansible_collections/roost/htcondor/$$part; \
	done
	touch $@

$(WORK)/%/htcondor2: tests/requirements/%.txt | $(WORK)/main/ready
	$(UV) pip sync --quiet --python $(BIN)/python --target $(@D) $<
	touch $@

lock: $(UV)
	$(foreach set,main publish oldest-ansible oldest-python,PATH="$(PYENV)$(PATH)" $(UV) pip compile --quiet --upgrade \
		--no-header --no-annotate --python $(PYTHON_$(set)) tests/requirements/$(set).in -o tests/requirements/$(set).txt;)
	for file in tests/requirements/bindings-*.in; do \
		$(UV) pip compile --quiet --upgrade --no-header --no-annotate $$file -o $${file%.in}.txt; \
	done
