// The stages of a compilation, chained.
