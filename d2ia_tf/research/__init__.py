"""The papers: their methods, training, experiments, reports and subject study."""
