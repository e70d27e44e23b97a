"""Compiled pieces that objectives share: vector primitives, sampling, output layers."""
