"""The HTTP interface: one thin router per resource, behind one gate."""
