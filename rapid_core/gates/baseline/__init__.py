"""Known findings: what identifies one, and the proof that a failure holds nothing else."""
