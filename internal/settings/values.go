package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// String is a key whose value is a string.
func String(name string, to *string) Key {
	return Key{name, func(value gjson.Result) error {
		if value.Type != gjson.String {
			return errors.New("must be a string")
		}
		*to = value.Str
		return nil
	}}
}

// Choice is a key whose value is one of a few strings, or empty.
func Choice(name string, to *string, choices ...string) Key {
	return Key{name, func(value gjson.Result) error {
		if *to = value.Str; value.Type != gjson.String || *to != "" && !slices.Contains(choices, *to) {
			return fmt.Errorf("must be %s, not %s", strings.Join(choices, " or "), value.Raw)
		}
		return nil
	}}
}

// Bool is a key whose value is true or false.
func Bool(name string, to *bool) Key {
	return Key{name, func(value gjson.Result) error {
		if !value.IsBool() {
			return errors.New("must be true or false")
		}
		*to = value.Bool()
		return nil
	}}
}

// Int is a key whose value is a whole number in a range.
func Int(name string, to *int, least, most int) Key {
	return Key{name, func(value gjson.Result) error {
		if *to = int(value.Num); value.Type != gjson.Number || float64(*to) != value.Num || *to < least || *to > most {
			return fmt.Errorf("must be a whole number from %d to %d", least, most)
		}
		return nil
	}}
}

// Strings is a key whose value is an array of strings.
func Strings(name string, to *[]string) Key {
	return Key{name, func(value gjson.Result) error {
		*to = []string{}
		for _, item := range value.Array() {
			if !value.IsArray() || item.Type != gjson.String {
				return errors.New("must be an array of strings")
			}
			*to = append(*to, item.Str)
		}
		return nil
	}}
}

// StringMap is a key whose value is an object of strings.
func StringMap(name string, to *map[string]string) Key {
	return Key{name, func(object gjson.Result) error {
		*to = map[string]string{}
		return Members(object, func(name string, value gjson.Result) error {
			if value.Type != gjson.String {
				return fmt.Errorf("the value of %q must be a string", name)
			}
			(*to)[name] = value.Str
			return nil
		})
	}}
}
