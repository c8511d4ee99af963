package main

import (
	"bytes"
	"context"
	"math"
	"strings"
	"testing"

	"github.com/sluice/sluice/device"
	"github.com/sluice/sluice/internal/sluicetest"
)

var atTheMoney = options{spot: 100, strike: 100, rate: 0.05, volatility: 0.2, expiry: daysInYear}

func TestTheClosedFormIsTheMeanPayoff(t *testing.T) {
	for _, o := range []option[float64]{
		optionOf[float64](atTheMoney),
		{put: true, spot: 42, strike: 40, expiry: 0.5, rate: 0.1, volatility: 0.3},
	} {
		// This is the midpoint rule, over the normal density.
		const step = 1.0 / 1024
		var want float64
		for z := -9 + step/2; z < 9; z += step {
			want += o.after(o.expiry, z).payoff() * math.Exp(-z*z/2) * step / math.Sqrt(2*math.Pi)
		}
		want *= math.Exp(-o.rate * o.expiry)
		if got := o.blackScholes(); !(math.Abs(got-want) < 1e-5) {
			t.Errorf("%+v costs %v, want %v", o, got, want)
		}
	}
}

func TestTheEstimatesAgreeWithTheory(t *testing.T) {
	const hold = 10.0 / daysInYear
	for _, put := range []bool{false, true} {
		flags := atTheMoney
		flags.put = put
		e, err := simulation{optionOf[float32](flags), hold, 1 << 19, 1}.run(t.Context(), device.Host())
		if err != nil {
			t.Fatal(err)
		}
		o := optionOf[float64](flags)
		if miss := math.Abs(e.price - o.blackScholes()); !(miss < 4*e.standardError && 0.01 < e.standardError && e.standardError < 0.03) {
			t.Errorf("put %v: the price is %v ± %v, want %v", put, e.price, e.standardError, o.blackScholes())
		}

		// The loss grows with the shock against the holder, so they share their quantiles.
		loss := func(chance float64) float64 {
			z := math.Sqrt2 * math.Erfinv(2*chance-1)
			if put {
				z = -z
			}
			return o.blackScholes() - o.discount(o.after(hold, z).blackScholes(), hold)
		}
		var shortfall float64
		for i := range 1000 {
			shortfall += loss((float64(i)+0.5)/1000*0.01) / 1000
		}
		if !(math.Abs(e.valueAtRisk/loss(0.01)-1) < 0.01 && math.Abs(e.shortfall/shortfall-1) < 0.01) {
			t.Errorf("put %v: the risks are %v and %v, want %v and %v", put, e.valueAtRisk, e.shortfall, loss(0.01), shortfall)
		}
	}
}

func TestEveryDeviceGivesTheSameAnswer(t *testing.T) {
	sluicetest.Each(t, func(t *testing.T, d device.Device) {
		s := simulation{optionOf[float32](atTheMoney), 0.1, 100_003, 7}
		if sluicetest.IsFake(d) {
			s.paths = 503
		}
		want, err := s.run(t.Context(), device.Host())
		if err != nil {
			t.Fatal(err)
		}
		if got, err := s.run(t.Context(), d); got != want || err != nil {
			t.Errorf("got %+v and %v, want %+v", got, err, want)
		}
	})
}

func TestTheCommandLine(t *testing.T) {
	for args, want := range map[string]struct {
		status int
		words  string
	}{
		"-device host -paths 100":      {0, "closed form         10.4506"},
		"-device host -paths 100 -put": {0, "closed form         5.5735"},
		"-h":                           {0, "-volatility V"},
		"-paths 99":                    {2, "-paths is 99"},
		"-spot NaN":                    {2, "-spot is NaN"},
		"-strike 0":                    {2, "-strike is 0"},
		"-rate 5":                      {2, "-rate is 5"},
		"-volatility 20":               {2, "-volatility is 20"},
		"-expiry 0":                    {2, "-expiry is 0"},
		"-expiry 10":                   {2, "less than -expiry, which is 10"},
		"-seed -1":                     {2, "-seed"},
		"call":                         {2, "only flags"},
		"-device abacus":               {1, "abacus"},
	} {
		var out bytes.Buffer
		if status := command(t.Context(), strings.Fields(args), &out, &out); status != want.status || !strings.Contains(out.String(), want.words) {
			t.Errorf("%s: status %d and %q, want %+v", args, status, out.String(), want)
		}
	}
}

func TestAnInterruptPrintsNoResult(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out bytes.Buffer
	if status := command(ctx, []string{"-device", "host"}, &out, &out); status != 130 || out.String() != "montecarlo: interrupted\n" {
		t.Errorf("status %d and %q", status, out.String())
	}
}
