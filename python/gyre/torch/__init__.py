"""Entries as PyTorch's operators."""

from gyre.torch._operator import Operator, op

__all__ = ["Operator", "op"]
