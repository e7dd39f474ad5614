// Package socket connects the processes of one user over a Unix domain socket.
//
// On Unix it does without package net, which spares every sleeping wrapper the memory of a
// package that it would not use.
package socket

import "errors"

// ErrNobody says that nothing listens at a path.
var ErrNobody = errors.New("nothing listens there")
