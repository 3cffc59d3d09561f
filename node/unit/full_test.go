//go:build full

package unit

// manyUnits is how many the largest test runs on one node.
const manyUnits = 250
