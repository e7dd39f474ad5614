//go:build !race

package testkit

const buildFlag = "-race=false"
