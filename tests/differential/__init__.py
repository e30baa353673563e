"""Random programs, compared plain and under eager specialization; docs/testing.md describes the method."""
