// Package pipe waits for messages in the two ways that cost a relay the least.
//
// An End waits on Go's poller, in a process with one processor. A message is read, routed and
// written with no thread switch, and a stream needs no thread or allocation cache of its own.
//
// A Direct waits in the kernel, on a thread of its own, and takes fewer system calls. That is
// quicker for a wrapper in front of the daemon, and the only way on Windows.
package pipe
