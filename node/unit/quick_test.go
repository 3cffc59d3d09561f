//go:build !full

package unit

const manyUnits = 25
