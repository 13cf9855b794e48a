"""What every subject shares: argument checks, random streams, tasks, diagnostics and JIT options."""
