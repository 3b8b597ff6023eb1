accept_scripted: true
assign: {wreck: review, ship: release}
