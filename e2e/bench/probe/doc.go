//go:build bench

// Probe is the part of the benchmark that runs in pods and on the players' host. Zaroz and each
// baseline get the same program.
//
//	probe serve PORT...             echo on UDP and TCP; as a unit, also say ready and await the drain
//	probe flood                     write signal files without a pause
//	probe floor FOLDER PIN          turn each accepting file into one map write, and nothing more
//	probe LOAD ADDRESS DURATION     send udp, stream or connect load, and print its rate a second
package main
