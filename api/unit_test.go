package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnswerToOffer(t *testing.T) {
	var unit Unit
	unit.Spec.Allocation = &Offer{Token: "second"}
	assert.Nil(t, unit.AnswerToOffer(), "the node has not answered")
	unit.Status.Allocation = &Answer{Token: "first", State: Accepted}
	assert.Nil(t, unit.AnswerToOffer(), "the answer is to an earlier offer")
	unit.Status.Allocation.Token = "second"
	assert.Same(t, unit.Status.Allocation, unit.AnswerToOffer())
	unit.Spec.Allocation = nil
	assert.Nil(t, unit.AnswerToOffer(), "the offer was withdrawn")
}
