"""The sections of docs/quality.md. Each module has `section(work)`, which measures and returns Markdown."""
