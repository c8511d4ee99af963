package main

import (
	"math"

	"github.com/sluice/sluice/kernel"
	"github.com/sluice/sluice/kernel/kmath"
	"github.com/sluice/sluice/kernel/krand"
)

//go:generate go run github.com/sluice/sluice/cmd/sluice gen

// An option is the right to buy a share at the strike price on the day of expiry, or to sell one
// if it is a put. Times are in years, and the rate of interest and the volatility are for a year.
type option[T kmath.Float] struct {
	put                                    bool
	spot, strike, expiry, rate, volatility T
}

// payoff returns what the option is worth at expiry.
func (o option[T]) payoff() T {
	if o.put {
		return max(o.strike-o.spot, 0)
	}
	return max(o.spot-o.strike, 0)
}

// discount returns today's value of money that is paid after some time.
func (o option[T]) discount(money, time T) T { return money * kmath.Exp(-o.rate*time) }

// after returns the option as it is some time later. The share's price follows a geometric
// Brownian motion that drifts at the rate of interest, and z is its normal shock.
func (o option[T]) after(time, z T) option[T] {
	drift := o.rate - o.volatility*o.volatility/2
	o.spot *= kmath.Exp(drift*time + o.volatility*kmath.Sqrt(time)*z)
	o.expiry -= time
	return o
}

// blackScholes returns the option's price in closed form.
func (o option[T]) blackScholes() T {
	strike, spread := o.discount(o.strike, o.expiry), o.volatility*kmath.Sqrt(o.expiry)
	d1 := kmath.Log(o.spot/strike)/spread + spread/2
	d2 := d1 - spread
	side := T(1)
	if o.put {
		side = -1
	}
	return max(side*(o.spot*normalCDF(side*d1)-strike*normalCDF(side*d2)), 0)
}

func normalCDF[T kmath.Float](x T) T { return kmath.Erfc(-x/math.Sqrt2) / 2 }

// simulate follows one path of the share's price. It gives the profit from buying the option now
// and selling it after some time, and the payoff from keeping it to expiry, both in today's money.
//
//sluice:kernel name=newSimulate
func simulate(i kernel.Index, seed uint64, now option[float32], hold float32, profits, payoffs kernel.Overwrite[float32]) {
	r := krand.New(seed, uint64(i))
	later := now.after(hold, r.NormFloat32())
	last := later.after(later.expiry, r.NormFloat32())
	profits[i] = now.discount(later.blackScholes(), hold) - now.blackScholes()
	payoffs[i] = now.discount(last.payoff(), now.expiry)
}
