"""Times programs in several builds, interleaved; docs/testing.md describes the method."""
