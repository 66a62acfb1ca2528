"""A trace's four answers: did money move, and do we, the provider and the shop know?"""
