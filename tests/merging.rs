//! Upgrades merge by structure, and diffs hide what people wrote.
