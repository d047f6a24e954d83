"""Sphinx's settings for the manual."""

project = "roost.htcondor"
root_doc = "README"
extensions = ["myst_parser", "sphinx_antsibull_ext", "sphinxcontrib.mermaid"]
html_theme = "sphinx_ansible_theme"
html_show_copyright = False
html_copy_source = False
highlight_language = "none"
myst_heading_anchors = 3
myst_fence_as_directive = ["mermaid"]
