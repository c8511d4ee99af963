//go:build !linux

package workload

import "time"

var epoch = time.Now()

// threadTime stands in for the thread's processor time with the time that has passed.
func threadTime() time.Duration { return time.Since(epoch) }
