"""The schemas of both resources, and the generators of the CRDs and the field reference."""
