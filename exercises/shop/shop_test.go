package shop_test

import (
	"fmt"

	"ackbook/exercises/shop"
)

func ExampleDo() {
	for _, job := range []string{"wrap a mug", "invalid job", "busy job", "busy job", "busy job"} {
		if err := shop.Do([]byte(job)); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// [shop] done: wrap a mug
	// [shop] invalid: invalid job
	// shop: invalid job
	// [shop] busy: busy job
	// shop: busy, try again later
	// [shop] busy: busy job
	// shop: busy, try again later
	// [shop] done: busy job
}

func ExampleDo_panic() {
	defer func() { fmt.Println("recovered:", recover()) }()
	fmt.Println(shop.Do([]byte("panic job")))
	// Output:
	// [shop] panic: panic job
	// recovered: shop: a bug in the shop's library
}

func ExampleCharge() {
	for _, key := range []string{"key-1", "key-1", "key-2"} {
		if err := shop.Charge(key, "order123", 1250); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// [shop] charged 1250 cents for order123
	// [shop] key "key-1" is known: order123 is not charged again
	// [shop] charged 1250 cents for order123
}
