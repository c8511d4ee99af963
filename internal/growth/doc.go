// Package growth has the tests that no cost of the scheduler's grows much faster than the
// work. They count the statements that it runs, as the coverage tool does, and time nothing.
package growth
