// Package spec describes jobs. A [Job] is the same thing whether it comes from
// the file, from Go or from the store, and one [Compiler] checks them all.
//
// Compiling reads no clock and looks up no handler, so every replica gets the
// same [Compiled] from the same job, and can tell by its fingerprint whether
// another replica has that job too.
package spec
