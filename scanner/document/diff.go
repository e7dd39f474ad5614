package document

import "slices"

// Difference is a key whose value is not the same in two documents. Old or New is nil where it is absent.
type Difference struct {
	Path     []string
	Old, New *Node
}

// Diff lists the keys whose values differ. An array counts as one value.
func Diff(before, after *Document) []Difference { return diff(nil, nil, before.Root, after.Root) }

func diff(found []Difference, path []string, a, b *Node) []Difference {
	switch {
	case a == nil || b == nil || a.Kind != b.Kind || a.Str != b.Str:
	case a.raw != "" && a.raw == b.raw:
		return found
	case a.Kind == Table:
		for _, member := range a.Members() {
			found = diff(found, append(path, member.Key), a.Get(member.Key), b.Get(member.Key))
		}
		for _, member := range b.Members() {
			if a.Get(member.Key) == nil {
				found = diff(found, append(path, member.Key), nil, member)
			}
		}
		return found
	case slices.EqualFunc(a.Members(), b.Members(), func(x, y *Node) bool { return diff(nil, nil, x, y) == nil }):
		return found
	}
	return append(found, Difference{Path: slices.Clone(path), Old: a, New: b})
}
