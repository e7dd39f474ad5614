package daemon

func withUmask(_ int, f func(usual int)) { f(0) }
