package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
)

// target is a limit on a figure: factor × the base subject's figure + margin.
type target struct {
	text           string
	factor, margin float64
}

func times(n float64) target  { return target{fmt.Sprintf("≤ %g ×", n), n, 0} }
func lessBy(n float64) target { return target{fmt.Sprintf("≤ 1/%g", n), 1 / n, 0} }
func plus(n float64) target   { return target{fmt.Sprintf("≤ +%g", n), 1, n} }
func atMost(n float64) target { return target{fmt.Sprintf("≤ %g", n), 0, n} }

// outcome is a subject's samples in a measure, or why it has none.
type outcome struct {
	subject *subject
	samples [][]float64
	err     error
}

func (o *outcome) column(i int) []float64 {
	var values []float64
	for _, sample := range o.samples {
		values = append(values, sample[i])
	}
	return values
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func quantile(values []float64, share float64) float64 {
	sorted, place := slices.Sorted(slices.Values(values)), share*float64(len(values)-1)
	return (sorted[int(math.Floor(place))] + sorted[int(math.Ceil(place))]) / 2
}

func report(w io.Writer, m measure, outcomes []*outcome) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for i, r := range m.rows {
		base, against := math.NaN(), ""
		for _, o := range outcomes {
			if o.subject.name == r.base && o.err == nil {
				base, against = median(o.column(i)), "to "+r.base
			}
		}
		fmt.Fprintf(table, "\n[%s] %s\n  subject\tmedian\tmiddle half\t%s\n", m.name, r.title, against)
		for _, o := range outcomes {
			if o.err != nil {
				fmt.Fprintf(table, "  %s\tfails\t\t%v\n", o.subject.name, o.err)
				continue
			}
			values := o.column(i)
			fmt.Fprintf(table, "  %s\t%s %s\t%s to %s\t%s\n", o.subject.name, figure(median(values)), r.unit,
				figure(quantile(values, 0.25)), figure(quantile(values, 0.75)), compare(median(values), base, r.targets[o.subject.name]))
		}
	}
	return table.Flush()
}

// compare gives the ratio to the base figure, which is NaN if there is none, and the verdict.
func compare(value, base float64, t target) string {
	var text string
	switch {
	case math.IsNaN(base) && t.factor != 0:
		return "no base to judge by"
	case math.IsNaN(base):
		base = 0
	case t.margin != 0:
		text = fmt.Sprintf("%+.2f", value-base)
	case value < base/2:
		text = "1/" + figure(base/value)
	default:
		text = fmt.Sprintf("%.2f ×", value/base)
	}
	switch {
	case t.text == "":
		return text
	case value <= t.factor*base+t.margin:
		return fmt.Sprintf("%-8s  meets %s", text, t.text)
	}
	return fmt.Sprintf("%-8s  MISSES %s", text, t.text)
}

// figure keeps three digits, or all those before the point.
func figure(value float64) string {
	decimals := 0
	for limit := 100.0; value != 0 && math.Abs(value) < limit && decimals < 3; limit /= 10 {
		decimals++
	}
	return fmt.Sprintf("%.*f", decimals, value)
}
