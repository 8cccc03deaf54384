"""The fields of both resources, from which charts/schemas generates the CRDs."""
