"""Settings for `make docs`, which builds the manual and the API reference with Sphinx."""

import gpudtw

project = "gpudtw"
release = gpudtw.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 3
autodoc_typehints = "none"  # Each docstring gives the types in words.
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
default_role = "literal"
html_theme_options = {"page_width": "1200px"}


def setup(app):
    # scikit-learn adds methods such as set_fit_request, whose text links to its own manual.
    app.connect("autodoc-skip-member", lambda app, kind, name, *_: name.endswith("_request") or None)
