// Package config reads the YAML file that replicas share.
//
// A file that loads is whole and valid: every key is known, every job compiles
// and, given a registry, every handler accepts its args. Otherwise the error
// lists every mistake, each with its line and its fix. No message shows the
// store's password, the admin token, or what a ${...} reference stands for.
//
// Loading reads the environment and the files that ${file:...} names. It opens
// no connection.
package config
