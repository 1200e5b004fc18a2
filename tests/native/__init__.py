"""Tests that load no BPF, and use what the guest's tests saved."""
