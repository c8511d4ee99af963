// Package spin has the processor's hint for a loop that polls. It leaves the core to
// the other hardware thread, which may be the one that is being waited for.
package spin
