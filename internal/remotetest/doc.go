// Package remotetest tests Sluice on the devices of PoCL-Remote servers.
//
// Its tests run only on Linux, and only if SLUICE_POCL_PREFIX names a conda prefix
// with pocl-cpu=6.0 and pocl-remote=6.0. A server lets anyone run code, and listens
// on every address, so each test runs in a network namespace of its own.
package remotetest
