"""How text becomes tokens: shared by training and queries."""
