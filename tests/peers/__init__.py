"""What other profilers make of the same loads. They trace, so this too needs the guest."""
import live  # noqa: F401
