// Package frozen runs files that earlier releases generated, which must keep working as
// they are. Each folder of testdata holds the same kernels, as one calling convention has
// them. Never generate those again: for a new convention, copy a folder.
package frozen
