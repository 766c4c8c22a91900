"""Translates a Python function, for one combination of argument types, into Gyre text.

It runs the function's syntax tree on stand-ins for values, and writes the code that would compute them. Every call is
written out in place. A variable's type can depend on code further down a loop, so the whole is repeated until a pass
learns nothing new. `translation.py` is the place to start reading.
"""
