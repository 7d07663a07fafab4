"""The parts of a batch: finding its dumps, sharing them out, and keeping what is finished."""
