"""The target check: may a learned score replace a model's own confidence?"""
