// Package userdata checks the JSON value that a user gives to a unit's program.
// User data may hold secrets, so no error quotes it. The package has no state and no locks.
package userdata
