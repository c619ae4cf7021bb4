hmcd_layer(base LINKS m)
