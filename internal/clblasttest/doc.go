// Package clblasttest tests native tasks with a real library, CLBlast. It is also
// the example to follow for calling one.
package clblasttest
