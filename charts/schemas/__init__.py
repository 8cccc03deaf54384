"""The generators of the CRDs and the field reference. Only `make generated` runs them."""
